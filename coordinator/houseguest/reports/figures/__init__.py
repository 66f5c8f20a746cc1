"""An edition's figures, as the frozen models that summary.json and the pages are both made from."""
