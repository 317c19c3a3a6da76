"""Development boards, one file each."""
