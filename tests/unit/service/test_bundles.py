from quorad.service.bundles import Bundle


def install(root, source):
    for file in Bundle("hall", {"site": "lab", "source": source}, "secret").files(root):
        file.write(root)
    return "".join(path.read_text() for path in root.rglob("*.service.d/*"))


def test_a_radar_that_leaves_its_pipe_no_longer_runs_that_command(tmp_path):
    assert install(tmp_path, "usrp:type=b200") == ""
    assert "old-radar" in install(tmp_path, "pipe:old-radar")
    assert "ExecStart" not in install(tmp_path, "usrp:type=b200")
