"""Give a catalogue's articles categories. See docs/label.md."""
