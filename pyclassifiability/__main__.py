from pyclassifiability.cli.main import main

raise SystemExit(main())
