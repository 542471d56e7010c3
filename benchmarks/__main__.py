"""`python -m benchmarks [SECTION ...]` prints each ratio. Run nothing else meanwhile."""

import sys

from benchmarks import first_answer, scaling, warm

SECTIONS = {
    "scaling": scaling.report,
    "groups": warm.report_groups,
    "first": first_answer.report,
    "warm": warm.report,
}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(SECTIONS):
        sys.exit(f"Unknown section {unknown.pop()!r}. The sections are {', '.join(SECTIONS)}.")
    for name in sys.argv[1:] or SECTIONS:
        print(f"\n## {name}\n", flush=True)
        SECTIONS[name]()
