from gatewatch_services.cli import main

main()
