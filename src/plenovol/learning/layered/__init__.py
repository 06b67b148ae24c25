"""The network behind `method="learned"`: it corrects a few layers guessed from one view's depth moments."""
