from remnic.cli.main import main

main()
