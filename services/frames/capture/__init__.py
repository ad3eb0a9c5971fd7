"""Records a live source as short sealed segments, without encoding it again."""
