from plenovol.cli.main import main

main()
