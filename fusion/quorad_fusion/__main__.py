from quorad_fusion.cli import main

main()
