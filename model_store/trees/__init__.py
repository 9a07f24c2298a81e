"""Boosted trees from LightGBM and XGBoost, behind one interface."""
