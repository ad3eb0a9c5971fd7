from videoevolve.cli.main import main

main()
