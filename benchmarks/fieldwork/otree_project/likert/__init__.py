"""The peer: ten rounds of four seven-point questions, with nothing else on the page."""

from otree.api import BaseConstants, BaseGroup, BasePlayer, BaseSubsession, Page, models, widgets


class C(BaseConstants):
    NAME_IN_URL = "likert"
    PLAYERS_PER_GROUP = None
    NUM_ROUNDS = 10


class Subsession(BaseSubsession):
    pass


class Group(BaseGroup):
    pass


def likert():
    return models.IntegerField(choices=list(range(1, 8)), widget=widgets.RadioSelectHorizontal)


class Player(BasePlayer):
    rating_overall = likert()
    rating_age = likert()
    rating_gender = likert()
    rating_race = likert()


class Rate(Page):
    form_model = "player"
    form_fields = ["rating_overall", "rating_age", "rating_gender", "rating_race"]


page_sequence = [Rate]
