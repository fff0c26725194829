from remnic.cli.launch import main

main()
