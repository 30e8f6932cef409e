from fa4port.cli import main

main()
