"""`c2f train` for `accelerate launch`, with the same flags."""

import sys

from c2f_hf.cli import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
