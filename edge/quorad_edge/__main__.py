from quorad_edge.cli import main

main()
