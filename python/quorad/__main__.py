from quorad.cli import main

main()
