import re


def spans_whole_video(text: str) -> bool:
    return bool(re.search(r"summar|how many times|never|about\W*$", text, re.I))
