"""Gene ranking, DLDA, logistic models, the forest, routing and risk models."""
