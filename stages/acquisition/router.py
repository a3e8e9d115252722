"""Hands datagrams to the decoders that they belong to."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
import structlog

from pipeline.messages import Message
from stages.acquisition.datagrams import Datagrams
from stages.acquisition.decoder import Decoder, Sensor
from stages.acquisition.formats import DECODERS, SENSORS
from stages.acquisition.streams import Stream, StreamFilter, Survey, video_bytes, video_formats
from stages.messages import Flags

MAX_SILENCE_S = 10.0
MAX_HOLD_S = 0.3  # of silence, before a decoder must give up a spoke that may lack a part
MAX_RADARS = 64


class Router:
    """Decodes one video stream and all sensors, in order of arrival. Times must not run backwards.

    It takes the stream that is busiest in the first seconds of video, and keeps it until it has
    been silent for ten seconds while another is sending.
    """

    def __init__(
        self,
        stream: str | None = None,
        decoders: list[type[Decoder]] = DECODERS,
        sensors: list[Sensor] | None = None,
    ) -> None:
        self.stream: Stream | None = None
        self._filter = StreamFilter(stream)
        self._formats = decoders
        self._sensors = [sensor() for sensor in SENSORS] if sensors is None else sensors
        self._radars: dict[tuple[type[Decoder], int], Decoder] = {}
        self._survey: Survey | None = None
        self._heard_s = -np.inf
        self._malformed = 0

    @property
    def malformed(self) -> int:
        readers: list[Decoder | Sensor] = [*self._radars.values(), *self._sensors]
        return self._malformed + sum(reader.malformed for reader in readers)

    @property
    def held_since_s(self) -> float:
        """While streams are compared, all else must wait too, or it would overtake their video."""
        return float(self._survey.start_s) if self._survey else np.inf

    def allow(self, stream: str | None) -> None:
        """Narrow the next choice to one stream, or to none in particular."""
        self._filter = StreamFilter(stream)

    def feed(self, datagrams: Datagrams) -> Iterator[Message]:
        while len(datagrams):
            if self._survey:
                datagrams = self._survey.hold(datagrams)
                if len(datagrams):
                    yield from self._choose(self._survey)
                continue
            count = self._count_until_choice(datagrams)
            yield from self._decode(datagrams[:count])
            datagrams = datagrams[count:]
            if len(datagrams):
                self._survey = Survey(datagrams.time_s[0])

    def advance(self, time_s: float) -> Iterator[Message]:
        """Let time pass with no datagram, as a live source must."""
        if self._survey and time_s > self._survey.end_s:
            yield from self._choose(self._survey)
        if self.stream and time_s > self._heard_s + MAX_HOLD_S:
            yield from self._radar(self.stream.decoder, self.stream.sender).finish()

    def finish(self) -> Iterator[Message]:
        """Give up what is held at the end of a file. The next may carry on, or hold another stream."""
        yield from self.advance(np.inf)
        self._heard_s = -np.inf

    def _on_stream(self, datagrams: Datagrams) -> Flags:
        if not self.stream:
            return np.zeros(len(datagrams), np.bool_)
        same_sender: Flags = datagrams.sender == self.stream.sender
        return same_sender & np.equal(datagrams.destination, self.stream.destination)

    def _count_until_choice(self, datagrams: Datagrams) -> int:
        """How many datagrams come before video that the chosen stream, being silent, must yield to."""
        chosen = self._on_stream(datagrams)
        if self.stream:
            chosen &= self.stream.decoder.is_video(datagrams)
        heard_s = np.maximum.accumulate(np.where(chosen, datagrams.time_s, self._heard_s))
        heard_s = np.maximum(heard_s, self._heard_s)
        late = np.flatnonzero((datagrams.time_s - heard_s > MAX_SILENCE_S) & self._filter.allows(datagrams))
        rivals = late[video_formats(datagrams[late], self._formats) >= 0]
        self._heard_s = heard_s[rivals[0] if len(rivals) else -1]
        return int(rivals[0]) if len(rivals) else len(datagrams)

    def _choose(self, survey: Survey) -> Iterator[Message]:
        totals: Counter[Stream] = Counter()
        for held in survey.held:
            totals.update(video_bytes(held[self._filter.allows(held)], self._formats))
        if self.stream not in totals:
            if self.stream:
                yield from self._radar(self.stream.decoder, self.stream.sender).finish()
            self.stream, *others = (stream for stream, _ in totals.most_common(MAX_RADARS))
            log = structlog.get_logger().bind(stream=str(self.stream), format=self.stream.decoder.name)
            if others:
                log.warning("taking the busiest of several video streams", others=list(map(str, others)))
            else:
                log.info("found radar video")
        self._survey = None
        self._heard_s = survey.held[-1].time_s[-1]
        for held in survey.held:
            yield from self._decode(held)

    def _radar(self, decoder: type[Decoder], sender: int) -> Decoder:
        """A radar's decoder exists from its first report, which may come long before its video."""
        radar = self._radars.pop((decoder, sender), None) or decoder()
        self._radars[decoder, sender] = radar
        if len(self._radars) > MAX_RADARS:
            chosen = self.stream and self.stream[:2]
            stalest = next(key for key in self._radars if key != chosen)
            self._malformed += self._radars.pop(stalest).malformed
        return radar

    def _decode(self, datagrams: Datagrams) -> Iterator[Message]:
        """Decode the video in runs as long as can be: between the reports and sensors' messages."""
        on_stream = self._on_stream(datagrams)
        is_video = on_stream & self.stream.decoder.is_video(datagrams) if self.stream else on_stream
        others = np.flatnonzero(~is_video)
        readers = self._readers(datagrams[others]) if len(others) else {}
        if self.stream and not self.stream.decoder.shares_port:
            unknown = np.delete(others, list(readers))
            strays = datagrams[unknown[on_stream[unknown]]]
            self._malformed += int(np.count_nonzero(video_formats(strays, self._formats) < 0))
        video, done = datagrams[is_video], 0
        for rank, reader in sorted(readers.items()):
            datagram = datagrams.at(others[rank])
            messages = list(reader.decode(datagram)) if isinstance(reader, Sensor) else []
            if messages or not isinstance(reader, Sensor):
                before = others[rank] - rank
                yield from self._decode_video(video[done:before])
                done = before
            if not isinstance(reader, Sensor):
                self._radar(reader, datagram.sender).report(datagram)
            yield from messages
        yield from self._decode_video(video[done:])

    def _readers(self, datagrams: Datagrams) -> dict[int, Sensor | type[Decoder]]:
        """Who reads each of the datagrams that are a report or a sensor's."""
        readers: dict[int, Sensor | type[Decoder]] = {}
        for decoder in self._formats:
            for index in np.flatnonzero(decoder.is_report(datagrams)).tolist():
                readers.setdefault(index, decoder)
        for sensor in self._sensors:
            for index in np.flatnonzero(sensor.recognises(datagrams)).tolist():
                readers.setdefault(index, sensor)
        return readers

    def _decode_video(self, datagrams: Datagrams) -> Iterator[Message]:
        if self.stream and len(datagrams):
            yield from self._radar(self.stream.decoder, self.stream.sender).decode(datagrams)
