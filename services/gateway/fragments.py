"""A clip as a fragmented MP4, which a browser can join to others through Media Source Extensions."""

import io

import av

MAX_FRAGMENT_SECONDS = 30.0
CODECS = {"video": "avc1.64002a", "audio": "mp4a.40.2"}
"""What clips hold, as browsers name it: H.264 in the High profile, and AAC-LC."""
# With `delay_moov` the header gets an edit list, so that picture and sound start at zero despite the encoders' delay.
FLAGS = {"movflags": "frag_keyframe+delay_moov+default_base_moof+skip_trailer"}


def fragmented(clip: bytes) -> tuple[bytes, str]:
    """The same packets in the other layout, and its media type with the codecs."""
    result = io.BytesIO()
    with av.open(io.BytesIO(clip), "r", format="mp4") as source, av.open(result, "w", "mp4", FLAGS) as output:
        copies = {stream.index: output.add_stream_from_template(stream) for stream in source.streams}
        codecs = ",".join(CODECS[stream.type] for stream in source.streams)
        kind = "video" if source.streams.video else "audio"
        for packet in source.demux():
            if packet.size:
                packet.stream = copies[packet.stream.index]
                output.mux(packet)
    return result.getvalue(), f'{kind}/mp4; codecs="{codecs}"'
