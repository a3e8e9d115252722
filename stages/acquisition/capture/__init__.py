"""Reads UDP datagrams from files."""
