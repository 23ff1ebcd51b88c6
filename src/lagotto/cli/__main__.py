from lagotto.cli import main

main()
