"""Invented transplant cohorts, for trying Fairsay without a data use agreement."""

from cohorts.synthetic.kidney import KIDNEY_FIELDS, kidney_offers
from cohorts.synthetic.liver import liver_transplants

__all__ = ["KIDNEY_FIELDS", "kidney_offers", "liver_transplants"]
