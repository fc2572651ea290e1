"""Networks from and to other toolchains."""
