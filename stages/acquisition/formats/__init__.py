"""The formats that are recognised in network traffic. The first to claim a datagram gets it."""

from stages.acquisition.decoder import Decoder, Sensor
from stages.acquisition.formats.cat240 import Cat240
from stages.acquisition.formats.furuno import Furuno, FurunoSecondRange
from stages.acquisition.formats.garmin import Garmin
from stages.acquisition.formats.navico import Navico
from stages.acquisition.formats.raymarine import Raymarine
from stages.acquisition.sensors.nmea import NmeaSensor

DECODERS: list[type[Decoder]] = [
    Navico,
    Garmin,
    Raymarine,
    Furuno,
    FurunoSecondRange,
    Cat240,
]

SENSORS: list[type[Sensor]] = [NmeaSensor]
