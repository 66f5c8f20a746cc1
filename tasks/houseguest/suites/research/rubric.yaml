# In the order of the CSV's columns.
criteria:
  data_accuracy:
    column: Data_Accuracy
    points: 35
    guide: The facts are right, and the cited sources let a reader confirm them. Take off 5 to 10 for each mistake.
  source_quality:
    column: Source_Quality
    points: 25
    guide: Facts rest on two or more sources, official ones above all. Take off 5 to 15 for weak sourcing.
  completeness:
    column: Completeness
    points: 25
    guide: Every entity and field is covered in earnest. Take off 10 to 15 for shallow work.
  speed:
    column: Speed
    points: 5
    guide: >-
      5 for finishing in the time that such a job should take; 3 for good work that ran up to half as
      long again; 1 for excellent work that ran longer still; 0 for unfinished or poor work.
  insight_quality:
    column: Insight_Quality
    points: 10
    guide: The remarks are specific and considered, confidence is rated fairly, and limits are owned up to.

# Taken off the sum of the criteria, once for each instance, however fast the work was.
penalties:
  invented: {least: 20, most: 20, fault: data that was made up}
  unsourced: {least: 10, most: 15, fault: a fact with no source by which to check it}
  missing_field: {least: 5, most: 10, fault: a required field that is absent or empty}
  vague: {least: 5, most: 10, fault: a vague or partial value where the real one could be found}
  formatting: {least: 3, most: 5, fault: a broken format or other carelessness}
  overconfident: {least: 5, most: 8, fault: confidence ratings that are too high or at odds with each other}
  partial: {least: 10, most: 20, fault: a benchmark that was only partly carried out}
