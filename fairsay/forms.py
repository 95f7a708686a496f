from django.forms.renderers import TemplatesSetting


class FormRenderer(TemplatesSetting):
    """Gives `{{ form }}` and `{{ field.as_field_group }}` the same layout on every page."""

    form_template_name = "parts/form.html"
    field_template_name = "parts/field.html"
