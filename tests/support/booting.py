"""Boots a real systemd, in namespaces and a cgroup of its own, with only the test's units."""

import os
import subprocess
import sys
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil

import quorad
from brokers import find_program, lack, wait_until
from n210.network import private_network

UNSHARE = "unshare --pid --fork --kill-child --mount --mount-proc --uts --ipc --cgroup"
SYSTEMD = "/lib/systemd/systemd"

BOOT = r"""
set -eu
root=$1; shift
mount -t tmpfs tmpfs /run
mkdir /run/t /run/empty /run/keep
mount --bind "$root" /run/t
mkdir /run/upper /run/work
mount -t overlay overlay -o lowerdir=/run/t/etc:/etc,upperdir=/run/upper,workdir=/run/work /etc
mount --bind /run/t/etc/systemd/system /etc/systemd/system # hides this machine's own units

# A service is a user of its own, and this Python may lie in a private folder: put an open one
# in its place that holds nothing else.
for path in "$@"; do mkdir -p "/run/keep$path"; mount --bind "$path" "/run/keep$path"; done
for top in /run/keep/*; do mount --rbind "$top" "${top#/run/keep}"; done

mount -t tmpfs tmpfs /var/tmp
mount -t tmpfs -o mode=755 tmpfs /var/lib
[ -e /run/keep/tmp ] || mount -t tmpfs tmpfs /tmp
mount -t tmpfs -o mode=755 tmpfs /dev
mknod -m 666 /dev/null c 1 3
mknod -m 666 /dev/zero c 1 5
mknod -m 666 /dev/random c 1 8
mknod -m 666 /dev/urandom c 1 9
mkdir /dev/pts /dev/shm
mount -t devpts -o newinstance devpts /dev/pts
ln -s pts/ptmx /dev/ptmx
touch /dev/console /run/t/console
mount --bind /run/t/console /dev/console
mount -t tmpfs tmpfs /sys/fs/cgroup
mount -t cgroup2 cgroup2 /sys/fs/cgroup
mount -o remount,bind,ro /sys
mount --bind /proc/sys /proc/sys
mount -o remount,bind,ro /proc/sys
mount -o remount,bind,ro /
mount --make-rshared /
exec env -i container=test SYSTEMD_UNIT_PATH=/etc/systemd/system SYSTEMD_GENERATOR_PATH=/run/empty \
    SYSTEMD_ENVIRONMENT_GENERATOR_PATH=/run/empty /lib/systemd/systemd --unit=test.target
"""


class Systemd:
    """`root` is a folder that `quorad install --root` wrote to.

    Meanwhile the test shares systemd's private network.
    """

    def __init__(self, root):
        find_program(SYSTEMD)
        find_program("ip")
        mounts = [m.mountpoint for m in psutil.disk_partitions(all=True) if m.fstype == "cgroup2"]
        if os.geteuid() or not mounts or not os.access(mounts[0], os.W_OK):
            lack("root and a writable cgroup2 mount")
        self._root = root
        self._cgroup = Path(mounts[0], f"quorad-test-{os.getpid()}")
        self._network = ExitStack()

    def __enter__(self):
        units = self._root / "etc/systemd/system"
        units.mkdir(parents=True, exist_ok=True)
        for target in ("test", "sysinit", "basic", "shutdown"):
            (units / f"{target}.target").write_text("[Unit]\nDefaultDependencies=no\n")
        (units / "service.d").mkdir()
        needed = (sys.base_prefix, sys.prefix, Path(quorad.__file__).parents[2])
        hidden = sorted({str(path) for path in map(Path, needed) if _is_private(path)})
        (units / "service.d/test.conf").write_text(
            f"[Service]\nStandardOutput=append:/run/t/log\nBindReadOnlyPaths={' '.join(hidden)}\n"
        )
        self._network.enter_context(private_network())
        self._cgroup.mkdir()
        enter = f'echo $$ >{self._cgroup}/cgroup.procs && exec {UNSHARE} "$@"'
        self._process = subprocess.Popen(
            ["sh", "-c", enter, "sh", "sh", "-c", BOOT, "sh", self._root, *hidden],
            stdin=subprocess.DEVNULL,
        )
        try:
            self._pid = wait_until(self._booted, "systemd")
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self._network.close()
        self._process.kill()
        self._process.wait()
        events = self._cgroup / "cgroup.events"
        wait_until(lambda: "populated 0" in events.read_text(), "the end of systemd")
        for folder, _, _ in os.walk(self._cgroup, topdown=False):
            Path(folder).rmdir()
        print(self.log())

    def control(self, *arguments):
        return self.run("systemctl", *arguments)

    def run(self, *command):
        return subprocess.check_output(self.inside(*command), text=True).strip()

    def inside(self, *command):
        """The words that run a command in systemd's namespaces."""
        return ["nsenter", "-t", str(self._pid), "-a", *command]

    def show(self, unit, name):
        return self.control("show", unit, "--value", "-p", name)

    def log(self):
        with suppress(FileNotFoundError):
            return (self._root / "log").read_text()
        return ""

    def _booted(self):
        assert self._process.poll() is None, "systemd did not start"
        for child in psutil.Process(self._process.pid).children():
            if (
                child.name() == "systemd"
                and Path(f"/proc/{child.pid}/root/run/systemd/private").exists()
            ):
                return child.pid
        return None


def _is_private(path):
    closed = any(not folder.stat().st_mode & 1 for folder in (path, *path.parents))
    return closed or path.is_relative_to("/tmp")
