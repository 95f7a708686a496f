from typing import Any

from django import forms
from django.contrib.auth.forms import PasswordChangeForm, SetPasswordForm, UsernameField
from django.contrib.auth.validators import UnicodeUsernameValidator

from accounts.models import Role, Shareable, User
from accounts.sharing import Access

PASSWORD_HELP = "At least 12 characters, and not a common password."


def _role_field() -> forms.ChoiceField:
    return forms.ChoiceField(
        choices=Role.choices,
        help_text="Researchers see what they own and what is shared with them. "
        "Admins see everything, retrain with weights and promote predictors.",
    )


class InviteForm(forms.Form):
    username = UsernameField(
        max_length=150,
        validators=[UnicodeUsernameValidator()],
        help_text="What they will log in with, such as their email address. No spaces.",
    )
    role = _role_field()

    def clean_username(self) -> str:
        username = self.cleaned_data["username"]
        if User.objects.filter(username__iexact=username).exists():
            raise forms.ValidationError(f"There is already an account named {username}.")
        return username


class AccountForm(forms.Form):
    role = _role_field()
    is_active = forms.BooleanField(
        required=False,
        label="Can log in",
        help_text="Switching this off also ends their sessions and tokens. Their work stays.",
    )


class ChoosePasswordForm(SetPasswordForm):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["new_password1"].help_text = PASSWORD_HELP
        self.fields["new_password2"].help_text = ""


class ChangePasswordForm(ChoosePasswordForm, PasswordChangeForm):
    pass


class TokenForm(forms.Form):
    name = forms.CharField(max_length=100, help_text="What it is for, such as “R on my laptop”.")


class ShareForm(forms.Form):
    person = forms.ModelChoiceField(User.objects.all(), empty_label="Choose a person")
    access = forms.ChoiceField(choices=Access.choices)

    def __init__(self, *args: Any, target: Shareable, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        people = User.objects.exclude(pk=target.owner_id)
        self.fields["person"].queryset = people  # type: ignore[attr-defined]
