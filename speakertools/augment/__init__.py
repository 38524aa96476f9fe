"""What is done to speech for training: noise, rooms, codecs, effects and handsets. And the synthesiser."""
