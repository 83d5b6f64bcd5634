"""The option that holds the authors' answers to the checklists."""

from typing import Any

from pydantic import BaseModel, ConfigDict, model_validator

from clineval.core.option_group import OptionGroup, PageStep, Publish, Topic, option


class ChecklistAnswer(BaseModel):
    """The authors' answer to one checklist row."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    text: str | None = None
    manuscript: str | None = None
    not_applicable: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _accept_plain_text(cls, value: Any) -> Any:
        return {"text": value} if isinstance(value, str) else value


class ChecklistOptions(OptionGroup):
    """The authors' answers, by the key of the row."""

    topic = Topic.REPORT

    checklist: dict[str, ChecklistAnswer] = option(
        "ROW=TEXT: the authors' answer to a checklist row.",
        {},
        publish=Publish.PROSE,
        page=PageStep.REPORT,
        is_layout=True,
        title="Answers to the checklist",
    )
