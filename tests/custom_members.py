"""Members as a user would write them."""

import stagerec as sr


class ShiftedMeans(sr.Predictor):
    damping: float = sr.stored("damping")

    def encode_items(self, audiences, users):
        return self._means(audiences.ratings, audiences.ratings.values)

    def encode_users(self, histories, users):
        ratings = histories.ratings
        return self._means(ratings, ratings.values - self.items["mean"][ratings.indices])

    def predict(self, users, pairs):
        return self.items["mean"][pairs.items] + users[self]["mean"][pairs.users]

    def _means(self, ratings, values):
        return sr.Table(mean=ratings.sums(values) / (ratings.sums() + self.damping))


class ShiftedItemMean(sr.Model):
    def __init__(self, damping=5.0):
        self.damping = damping

    def learn(self, context):
        return context.encode_items(ShiftedMeans(self.damping))
