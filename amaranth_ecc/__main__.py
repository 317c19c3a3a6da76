from amaranth_ecc.cli.main import main

raise SystemExit(main())
