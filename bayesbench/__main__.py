from bayesbench.bench.cli import main

main()
