"""Which image and channel holds each input of a merged material."""
