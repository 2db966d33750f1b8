"""`scipy.integrate`"""
