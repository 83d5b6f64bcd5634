# MOVED
from clineval.questions.choices.report import AIM_NOT_SHOWN_TOPIC as NOT_SHOWN, OPERATING_POINT_TOPIC as OPERATING_POINT, describe_aims_not_shown as not_shown, describe_lock as what_was_chosen, describe_operating_point as operating_point  # noqa
