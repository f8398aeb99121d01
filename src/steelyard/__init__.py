"""steelyard"""
