from uuid import UUID

from django.contrib import messages
from django.contrib.auth import views as auth
from django.contrib.messages.views import SuccessMessageMixin
from django.core.paginator import Paginator
from django.db.models import Q
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse_lazy
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe

from accounts import forms, sharing, tokens
from accounts.access import admin_required, current_user
from accounts.models import AuditEntry, User
from accounts.people import change_account, invitation_path, invite, renew_invitation


class Join(auth.PasswordResetConfirmView):
    template_name = "accounts/join.html"
    form_class = forms.ChoosePasswordForm
    success_url = reverse_lazy("dashboard")
    post_reset_login = True
    post_reset_login_backend = "django.contrib.auth.backends.ModelBackend"

    def get_user(self, uidb64: str) -> User | None:
        user = super().get_user(uidb64)
        return user if user and user.is_active else None


class ChangePassword(SuccessMessageMixin, auth.PasswordChangeView):
    template_name = "accounts/password.html"
    form_class = forms.ChangePasswordForm
    success_url = reverse_lazy("accounts:account")
    success_message = "Your password is changed, and your other sessions have ended."


@never_cache
def account(request: HttpRequest) -> HttpResponse:
    user, secret = current_user(request), None
    form = forms.TokenForm(request.POST or None)
    if form.is_valid():
        secret = tokens.issue_token(user=user, name=form.cleaned_data["name"])
        form = forms.TokenForm()
    context = {"form": form, "secret": secret, "tokens": user.tokens.all()}
    return render(request, "accounts/account.html", context)


@require_POST
def revoke_token(request: HttpRequest, pk: UUID) -> HttpResponse:
    user = current_user(request)
    token = get_object_or_404(user.tokens, pk=pk)
    tokens.revoke_token(token=token, user=user)
    messages.success(request, f"The token “{token.name}” no longer works.")
    return redirect("accounts:account")


@admin_required
def people(request: HttpRequest) -> HttpResponse:
    form = forms.InviteForm(request.POST or None)
    if form.is_valid():
        invited = invite(admin=current_user(request), **form.cleaned_data)
        return redirect("accounts:person", invited.pk)
    page = Paginator(User.objects.all(), 100).get_page(request.GET.get("page"))
    return render(request, "accounts/people.html", {"form": form, "page_obj": page})


@never_cache
@admin_required
def person(request: HttpRequest, pk: int) -> HttpResponse:
    person = get_object_or_404(User, pk=pk)
    initial = {"role": person.role, "is_active": person.is_active}
    form = forms.AccountForm(request.POST or None, initial=initial)
    if form.is_valid():
        change_account(admin=current_user(request), person=person, **form.cleaned_data)
        messages.success(request, f"The account {person} is saved.")
        return redirect("accounts:people")
    invited = person.is_active and not person.has_usable_password()
    link = request.build_absolute_uri(invitation_path(person)) if invited else None
    return render(request, "accounts/person.html", {"person": person, "form": form, "link": link})


@admin_required
@require_POST
def reset_password(request: HttpRequest, pk: int) -> HttpResponse:
    renew_invitation(admin=current_user(request), person=get_object_or_404(User, pk=pk))
    return redirect("accounts:person", pk)


@admin_required
@require_safe
def log(request: HttpRequest) -> HttpResponse:
    entries = AuditEntry.objects.select_related("user")
    if words := request.GET.get("q", "").replace("\0", "").strip():
        entries = entries.filter(
            Q(user__username__icontains=words)
            | Q(action__icontains=words)
            | Q(target_name__icontains=words)
            | Q(target_id=words)
        )
    page = Paginator(entries, 100).get_page(request.GET.get("page"))
    return render(request, "accounts/log.html", {"page_obj": page, "words": words})


def share(request: HttpRequest, kind: str, pk: UUID) -> HttpResponse:
    model = sharing.shareable_models().get(kind)
    if model is None:
        raise Http404
    target = get_object_or_404(model.objects.visible_to(request.user), pk=pk)
    form = forms.ShareForm(request.POST or None, target=target)
    if form.is_valid():
        sharing.share(target=target, user=current_user(request), **form.cleaned_data)
        return redirect("accounts:share", kind, pk)
    members = [(person, sharing.Access.EDIT) for person in target.editors.all()]
    members += [(person, sharing.Access.VIEW) for person in target.viewers.all()]
    context = {
        "target": target,
        "kind": kind,
        "members": members,
        "form": form if target.is_managed_by(request.user) else None,
    }
    return render(request, "accounts/share.html", context)
