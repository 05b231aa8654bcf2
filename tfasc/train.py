"""python -m tfasc.train"""

from tfasc.cli import main

if __name__ == "__main__":
    main("train")
