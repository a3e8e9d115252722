"""Network namespaces for tests: hosts that reach nothing but each other."""

import ctypes
import os
import subprocess
from contextlib import ExitStack, contextmanager

import pytest

CLONE_NEWNET = 0x40000000
_OWN = "/proc/thread-self/ns/net"
_libc = ctypes.CDLL(None, use_errno=True)


def _checked(result):
    if result:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


@contextmanager
def _returning():
    home = os.open(_OWN, os.O_RDONLY)
    try:
        yield
    finally:
        if not os.path.samestat(os.fstat(home), os.stat(_OWN)):  # noqa: PTH116
            _checked(_libc.setns(home, CLONE_NEWNET))
        os.close(home)


class Host:
    """A namespace with its loopback up. It has no name, so nothing outlives the test's process."""

    def __init__(self, descriptor):
        self._descriptor = descriptor

    @contextmanager
    def entered(self):
        """Sockets, threads and processes that this thread makes meanwhile belong to the host."""
        with _returning():
            _checked(_libc.setns(self._descriptor, CLONE_NEWNET))
            yield self

    def ip(self, command):
        with self.entered():
            return subprocess.check_output(["ip", *command.split()], text=True)

    def cable(self, name, address, peer, peer_address, up=True):
        """Join two hosts, on one /24. Each has the new interface under the same name."""
        there = f"/proc/{os.getpid()}/fd/{peer._descriptor}"
        self.ip(f"link add name {name} type veth peer name {name} netns {there}")
        self.ip(f"address add {address}/24 broadcast + dev {name}")
        peer.ip(f"address add {peer_address}/24 broadcast + dev {name}")
        peer.ip(f"link set {name} up")
        if up:
            self.ip(f"link set {name} up")
            # The kernel notices the carrier a moment later.
            assert any("state UP" in peer.ip(f"link show {name}") for _ in range(2000))


@contextmanager
def hosts(count):
    """New hosts, with this thread inside the first. Skips the test where that is not permitted."""
    with ExitStack() as stack:
        made = []
        for _ in range(count):
            with _returning():
                if _libc.unshare(CLONE_NEWNET):
                    pytest.skip("needs permission to make network namespaces; try `unshare -r pytest`")
                descriptor = os.open(_OWN, os.O_RDONLY)
            stack.callback(os.close, descriptor)
            made.append(Host(descriptor))
            made[-1].ip("link set lo up")
        with made[0].entered():
            yield made
