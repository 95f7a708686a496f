#!/usr/bin/env python
from fairsay.cli import main

if __name__ == "__main__":
    main()
