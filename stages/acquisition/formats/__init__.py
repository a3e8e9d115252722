"""The formats that are recognised in network traffic. The first to claim a datagram gets it."""

from stages.acquisition.decoder import Decoder, Sensor
from stages.acquisition.formats.navico import Navico

DECODERS: list[type[Decoder]] = [
    Navico,
]

SENSORS: list[type[Sensor]] = []
