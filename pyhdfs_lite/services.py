"""The store's services, and connections to datanodes."""

import threading

from pyhdfs_lite.credentials import Credentials
from pyhdfs_lite.proto import datanode_pb2, namenode_pb2
from pyhdfs_lite.rpc import Peer

NAMENODE = namenode_pb2.DESCRIPTOR.services_by_name["Namenode"]
BLOCKS = datanode_pb2.DESCRIPTOR.services_by_name["Blocks"]
SNAPSHOTS = datanode_pb2.DESCRIPTOR.services_by_name["Snapshots"]


class Datanodes:
    """One connection to each datanode's Blocks service, made when first needed."""

    def __init__(self, credentials: Credentials) -> None:
        self._credentials = credentials
        self._lock = threading.Lock()
        self._peers: dict[str, Peer] = {}

    def at(self, address: str) -> Peer:
        with self._lock:
            if address not in self._peers:
                self._peers[address] = Peer(
                    BLOCKS, [address], self._credentials, name="the datanode"
                )
            return self._peers[address]

    def close(self) -> None:
        with self._lock:
            for peer in self._peers.values():
                peer.close()
