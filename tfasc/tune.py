"""python -m tfasc.tune"""

from tfasc.cli import main

if __name__ == "__main__":
    main("tune")
