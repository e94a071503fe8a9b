"""Motion recognition by several small radars that share almost no bandwidth."""
