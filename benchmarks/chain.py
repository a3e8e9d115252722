"""`sapri replay` on the real captures, with a process for each stage."""

import time

from benchmarks.common import SHARED, heading, row, sapri

CAPTURES = ("halo_and_0183.pcap", "4g-heading.pcap.gz", "br24-ranges-nm.pcap.gz")


def main() -> None:
    heading("Capture", "Video", "Plots", "Times real time", "Whole command")
    for name in CAPTURES:
        start = time.monotonic()
        report = sapri("replay", SHARED / "data" / "radar" / name)
        row(
            name,
            f"{report['data_s']:.0f} s",
            report["plots"],
            f"{report['data_s'] / report['wall_s']:.0f}x",
            f"{time.monotonic() - start:.1f} s",
        )
