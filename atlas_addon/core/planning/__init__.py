"""From a survey of the scene to one plan that feeds the preview, the report and the merge."""
