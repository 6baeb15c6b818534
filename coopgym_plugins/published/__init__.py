"""The games behind the numbers that the model's authors published."""
