"""Put speakers into subtitles and into the JSON of speech recognisers."""
