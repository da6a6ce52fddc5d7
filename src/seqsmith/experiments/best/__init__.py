"""`--model best`: several small models, trained side by side, that vote."""
